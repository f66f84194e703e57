#include "libregul/base/feature.h"

#include <stdio.h>
#include <string.h>

#include "libregul/base/message.h"

bool regul_feature_refuses(const char *name, const char *subject)
{
    const struct regul_feature *feature = regul_missing_features;
    while (feature->name && strcmp(feature->name, name) != 0)
        feature++;
    if (feature->name)
        regul_message("%s needs %s, which this regul was built without. Install %s, and build regul again.",
                      subject, feature->library, feature->packages);
    return feature->name;
}

bool regul_feature_refuses_command(const char *command)
{
    char word[32], subject[40];
    snprintf(word, sizeof word, " %.24s ", command);
    snprintf(subject, sizeof subject, "'regul %.24s'", command);
    bool refused = false;
    for (const struct regul_feature *feature = regul_missing_features; feature->name; feature++)
        if (*command && strstr(feature->commands, word))
            refused |= regul_feature_refuses(feature->name, subject);
    return refused;
}

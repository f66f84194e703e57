/* The features that this build lacks, because their libraries were missing. packaging/features.txt lists all
 * features, and the build generates the table below from it. */
#pragma once

#include <stdbool.h>

struct regul_feature {
    const char *name;     /* as in features.txt */
    const char *library;  /* its name for messages */
    const char *lacks;    /* a phrase to follow "this build lacks" */
    const char *commands; /* those left out, each with a space before and after it */
    const char *packages; /* a phrase to follow "Install" */
};

/* The last entry has no name. */
extern const struct regul_feature regul_missing_features[];

/* If the feature is missing, prints that the subject needs it and how to get it. Returns whether it is. */
bool regul_feature_refuses(const char *name, const char *subject);

/* The same for a command of regul, with a message for each feature that it lacks. */
bool regul_feature_refuses_command(const char *command);

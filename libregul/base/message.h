/* Writes lines to standard error. Control characters are replaced, so a line may safely quote user input. */
#pragma once

#include <stddef.h>

/* The name in front of each line: "regul" unless the program sets another. */
extern const char *regul_message_prefix;

/* If it is set, each line goes to it instead of to standard error. Any thread may call it. */
extern void (*regul_message_writer)(const char *line, size_t length);

/* Writes "regul: ", the message and a newline, as one line in one write. It preserves errno. */
void regul_message(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Replaces control characters and bytes that are not UTF-8 with '?', in place. Returns text. */
char *regul_printable(char *text);

/* Drops later messages if descriptor 2 then refers to another file, which may be the program's data. */
void regul_message_pin_output(void);

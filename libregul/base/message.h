/* Lines for standard error. Whatever text a user supplied stays text on a terminal and in a log. */
#ifndef REGUL_BASE_MESSAGE_H
#define REGUL_BASE_MESSAGE_H

/* The name in front of each line: "regul" unless the program sets another. */
extern const char *regul_message_prefix;

/* Writes "regul: ", the message and a newline, as one line in one write. It keeps errno. */
void regul_message(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Replaces control characters and bytes that are not UTF-8 with '?', in place. Returns text. */
char *regul_printable(char *text);

/* From now on messages go only to the file that standard error is now. A program may reuse the descriptor. */
void regul_message_pin_output(void);

#endif

/* A library, or part of a program, with BYTES of initial-exec TLS that is aligned to ALIGNMENT. */
#ifndef BYTES
#define BYTES 1
#define ALIGNMENT 1
#endif

static _Thread_local struct {
    _Alignas(ALIGNMENT) char bytes[BYTES];
} block __attribute__((tls_model("initial-exec")));

char *tls_block(void);
char *tls_block(void)
{
    return block.bytes;
}

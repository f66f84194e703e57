/* The start of every random program, after ARRAYS and SIZE. Only omp.h is included, to compile faster. */
#include <omp.h>

int printf(const char *format, ...), usleep(unsigned microseconds);

/* With -DSURROUNDED, link tests/cases/random/inside.c. Step -1 is the start of the program. */
#ifdef SURROUNDED
void before_step(int step, _Bool is_end), within_share(void);
#else
#define before_step(step, is_end)
#define within_share()
#endif

typedef unsigned long long word;

static word array[ARRAYS][SIZE], slots[SIZE], results[SIZE], sums[SIZE], reduced, kept;
#pragma omp threadprivate(kept)
static _Thread_local word local;
static omp_lock_t lock;
static int warmed_up;

static word mix(word first, word second)
{
    within_share();
    word product = (first ^ (second + 0x51) * 0x2545f4914f6cdd1d) * 0x9e3779b97f4a7c15;
    return product ^ product >> 29;
}

static word digest(const word *values)
{
    word result = 0;
    for (int i = 0; i < SIZE; i++)
        result = mix(result, values[i]);
    return result;
}

static void add(word amount)
{
    __atomic_fetch_add(&sums[4], amount, __ATOMIC_RELAXED);
}

static inline word spawn(word seed, int depth)
{
    word left = seed, right = 1;
    if (depth > 0) {
#pragma omp task shared(left)
        left = spawn(seed + 1, depth - 1);
        right = spawn(seed + 2, depth - 1);
#pragma omp taskwait
    }
    return mix(left, right);
}

/* Broadcasts the sender's value by polling, not through OpenMP. A barrier must separate two calls. */
static word receive(word value, int sender)
{
    static word message, unread;
    if (omp_get_thread_num() == sender) {
        message = value;
        __atomic_store_n(&unread, omp_get_num_threads(), __ATOMIC_SEQ_CST);
    }
    while (!__atomic_load_n(&unread, __ATOMIC_SEQ_CST))
        usleep(50);
    value = message;
    __atomic_fetch_sub(&unread, 1, __ATOMIC_SEQ_CST);
    return value;
}

static void report(int step)
{
    printf("%d: %llx %llx %llx", step, digest(results), digest(sums), reduced);
    for (int i = 0; i < ARRAYS; i++)
        printf(" %llx", digest(array[i]));
    printf("\n");
}

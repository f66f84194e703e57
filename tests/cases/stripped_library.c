/* A region two calls below the library's only exported function. */
int solve(int count);

__attribute__((noinline)) static int count_up(int count)
{
    int sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < count; i++)
        sum++;
    return sum;
}

__attribute__((noinline)) static int sweep(int count)
{
    return count_up(count) + 1;
}

int solve(int count)
{
    return sweep(count) - 1;
}

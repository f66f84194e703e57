/* Has a data race between two shares, which ThreadSanitizer must find in spite of the runtime's annotations.
 */
int racy;

int main(void)
{
#pragma omp parallel num_threads(2)
    racy++;
}

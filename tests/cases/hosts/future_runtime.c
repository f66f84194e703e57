/* Stands for a runtime that is newer than regul. The test names the entry point. */
int ENTRY_POINT(void)
{
    return 1;
}

/* A program whose main function lies in a library. */
int main(int argc, char **argv);

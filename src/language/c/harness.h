/* Reports on a suite's assertions. It includes nothing and is valid C89, so it suits any code and any flags. */
#ifdef __cplusplus
extern "C" {
#endif
int HARNESS_print(int, const char *, ...) __asm__("dprintf");
int HARNESS_copy(int) __asm__("dup");
int __real_main(int, char **, char **);
int __wrap_main(int, char **, char **);
#ifdef __cplusplus
}
#endif

/* A copy of standard output, which tests may redirect. */
static int HARNESS_output = 1;

/* For each assertion: 1 if it has held, 2 if it has failed. One in a loop is reported once for each. */
static char HARNESS_seen[ASSERTION_COUNT + 1];

__attribute__((unused)) static void HARNESS_site(int number, int holds) {
    char state = holds ? 1 : 2;
    if (HARNESS_seen[number] < state) {
        HARNESS_seen[number] = state;
        HARNESS_print(HARNESS_output, "\nNONCE\tsite\t%d\t%d\n", number, holds);
    }
}

static int HARNESS_end(int status) {
    HARNESS_print(HARNESS_output, "\nNONCE\tend\t%d\n", status);
    return status;
}

/* The linker starts this in place of the tests' `main`. */
int __wrap_main(int count, char **arguments, char **environment) {
    HARNESS_output = HARNESS_copy(1);
    return HARNESS_end(__real_main(count, arguments, environment));
}

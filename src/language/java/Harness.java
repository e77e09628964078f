// Starts a suite's main class, and reports on its assertions.
final class HARNESS {
    private static final java.io.FileOutputStream OUT = new java.io.FileOutputStream(java.io.FileDescriptor.out);

    // For each assertion: 1 if it has held, 2 if it has failed. One in a loop is reported once for each.
    private static final int[] SEEN = new int[ASSERTION_COUNT];

    public static void main(java.lang.String[] arguments) throws java.lang.Throwable {
        MAIN_CLASS.main(arguments);
        end(0);
    }

    // Always true, so that the tests go on to their next assertion.
    static synchronized boolean site(int number, java.lang.Boolean holds) {
        int state = java.lang.Boolean.FALSE.equals(holds) ? 2 : 1;
        if (SEEN[number] < state) {
            SEEN[number] = state;
            say("site\t" + number + (state == 1 ? "\t1" : "\t0"));
        }
        return true;
    }

    static int end(int status) {
        say("end\t" + status);
        return status;
    }

    private static void say(java.lang.String line) {
        try {
            OUT.write(("\nNONCE\t" + line + "\n").getBytes());
        } catch (java.io.IOException error) {
            throw new java.io.UncheckedIOException(error);
        }
    }
}

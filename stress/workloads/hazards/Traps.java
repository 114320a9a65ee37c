/** Code that makes the JVM take faults of its own. */
public final class Traps {
    private static volatile int[] missing;

    /** Null checks and stack overflows, which HotSpot implements by SIGSEGV. Returns how many were caught. */
    public static int fault(int rounds) {
        int caught = 0;
        for (int i = 0; i < rounds; i++) {
            try {
                Cpu.sink = missing.length;
            } catch (NullPointerException expected) {
                caught++;
            }
            try {
                overflow();
            } catch (StackOverflowError expected) {
                caught++;
            }
        }
        return caught;
    }

    public static void background() {
        Threads.repeat("faulting", () -> {
            fault(1);
            Thread.sleep(20);
        });
    }

    private static int overflow() {
        return overflow() + 1;
    }
}

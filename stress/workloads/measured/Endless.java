import java.util.concurrent.ThreadLocalRandom;

/** A thread that computes and allocates under stacks that never repeat, and says how much by the JVM's count. */
public final class Endless {
    private static Thread thread;
    private static volatile boolean ending;
    private static volatile String account;

    /** Each stack has twice so many frames, and allocates enough for one sample at the default interval. */
    public static void begin(int bits, int stacksPerSecond) {
        Runnable leaf = () -> {
            for (int i = 0; i < 32; i++) Allocate.sink = new byte[16 << 10];
        };
        ending = false;
        thread = Threads.start("endless", () -> {
            long start = System.nanoTime();
            for (long done = 0; !ending; done++) {
                Bits.spell(ThreadLocalRandom.current().nextLong(), bits, leaf);
                if (done * 1_000_000_000L / stacksPerSecond > System.nanoTime() - start) Thread.sleep(20);
            }
            account = "bytes " + Allocate.soFar() + " cpu " + Cpu.nanos() + " wall " + (System.nanoTime() - start);
        });
    }

    public static String end() throws InterruptedException {
        ending = true;
        thread.join();
        return account;
    }
}

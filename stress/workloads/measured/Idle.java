import java.io.FileInputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

public final class Idle {
    public static void start(int threads) {
        for (int i = 0; i < threads; i++) Threads.start("idle-" + i, () -> Thread.sleep(Long.MAX_VALUE));
    }

    public static void comeAndGo(int rounds, int threadsAtOnce) throws InterruptedException {
        for (int round = 0; round < rounds; round++) {
            List<Thread> threads = new ArrayList<>();
            for (int i = 0; i < threadsAtOnce; i++) threads.add(Threads.start("passing", () -> nap(50)));
            Threads.joinAll(threads);
        }
    }

    public static void callTheKernel() {
        Threads.repeat("kernel", () -> openFiles(1));
    }

    /** Sleeps in two methods whose frames lie at the same addresses. Returns the first one's percent of the time. */
    public static double alternate(int rounds) throws InterruptedException {
        long inFirst = 0;
        long start = System.nanoTime();
        for (int i = 0; i < rounds; i++) {
            inFirst += first();
            second();
        }
        return 100.0 * inFirst / (System.nanoTime() - start);
    }

    private static long first() throws InterruptedException {
        return nap(90);
    }

    private static long second() throws InterruptedException {
        return nap(30);
    }

    private static long nap(int millis) throws InterruptedException {
        long start = System.nanoTime();
        Thread.sleep(millis);
        return System.nanoTime() - start;
    }

    /** How many files can be open at once. */
    public static int mostFiles() {
        try (FileInputStream file = new FileInputStream("/dev/null")) {
            return file.available() + 1 + mostFiles();
        } catch (IOException tooMany) {
            return 0;
        }
    }

    /** The JVM opens the rest of its class path for good when anyone first looks for what is not there. */
    public static boolean searchWholeClassPath() {
        return ClassLoader.getSystemResource("absent") != null;
    }

    /** Has so many files open at once. */
    public static void openFiles(int count) throws IOException {
        try (FileInputStream file = new FileInputStream("/proc/self/status")) {
            if (file.read() >= 0 && count > 1) openFiles(count - 1);
        }
    }
}

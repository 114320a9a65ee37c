import belay.Span;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

public final class SpanCosts {
    private static final int SPANS = 2_000;
    private static String tenant = "acme";

    /** Nanoseconds for a start and an end together, on a "virtual" or "platform" thread: the median of many runs. */
    public static double pair(String thread) throws Exception {
        double[] runs = new double[501];
        Threads.Work work = () -> {
            for (int i = 0; i < runs.length; i++) runs[i] = run();
        };
        (thread.equals("virtual") ? Threads.startVirtual(work) : Threads.start("spans", work)).join();
        Arrays.sort(runs);
        return runs[runs.length / 2];
    }

    /** The same for the first span of a new virtual thread, as a server makes one for each request. */
    public static long firstPair() throws Exception {
        long[] times = new long[20_001];
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < times.length; i++) {
            int number = i;
            threads.add(Threads.startVirtual(() -> {
                long before = System.nanoTime();
                long start = System.nanoTime();
                Span.traced("GET /cart", 1, number, number, "tenant", tenant).close();
                times[number] = System.nanoTime() - start - (start - before);
            }));
        }
        Threads.joinAll(threads);
        Arrays.sort(times);
        return times[times.length / 2];
    }

    private static double run() {
        long start = System.nanoTime();
        for (int i = 0; i < SPANS; i++) Span.traced("GET /cart", 1, i, i, "tenant", tenant).close();
        return (System.nanoTime() - start) / (double) SPANS;
    }
}

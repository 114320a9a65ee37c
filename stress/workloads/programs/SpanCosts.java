import belay.Span;
import java.util.Arrays;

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

    private static double run() {
        long start = System.nanoTime();
        for (int i = 0; i < SPANS; i++) Span.traced("GET /cart", 1, i, i, "tenant", tenant).close();
        return (System.nanoTime() - start) / (double) SPANS;
    }
}

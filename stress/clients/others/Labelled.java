import belay.Labels;
import belay.Span;
import io.pyroscope.javaagent.ProfilerSdk;
import io.pyroscope.labels.v2.LabelsSet;
import io.pyroscope.labels.v2.ScopedContext;

/** The application of PyroscopeTest. It works in and out of Pyroscope's scopes until its input closes. */
public final class Labelled {
    public static void main(String[] arguments) throws Exception {
        Thread worker = new Thread(Labelled::work, "worker");
        worker.setDaemon(true);
        worker.start();
        System.in.read();
    }

    private static void work() {
        ProfilerSdk sdk = new ProfilerSdk();
        try {
            while (true) {
                try (ScopedContext scope = new ScopedContext(new LabelsSet("route", "/cart"))) {
                    sdk.setTracingContext(-11, 12);
                    sdk.setTraceId("000000000000000d000000000000000e");
                    inside();
                    sdk.clearTraceId();
                    sdk.setTracingContext(0, 0);
                }
                try (Labels labels = Labels.of("tenant", "caf\u00e9 \ud83e\uddd7")) {
                    labelled();
                    try (Span span = Span.traced("GET /cart", 23, 24, 21, "empty", "")) {
                        if (span.isActive()) inSpan();  // Unless it fell between two sessions.
                    }
                }
                outside();
            }
        } catch (Throwable thrown) {
            thrown.printStackTrace();
            System.exit(1);
        }
    }

    private static void inside() throws InterruptedException {
        Work.everything();
    }

    private static void labelled() {
        Work.burn();
    }

    private static void inSpan() {
        Work.burn();
    }

    private static void outside() throws InterruptedException {
        Work.everything();
    }
}

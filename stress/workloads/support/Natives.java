import java.io.IOException;

/** The profiler's Java natives, which it binds on whatever class loads it. */
public final class Natives {
    private static final Natives PROFILER = new Natives();

    public static void load(String library) {
        System.load(library);
    }

    public static String execute(String command) throws IOException {
        return PROFILER.execute0(command);
    }

    /** Gives the exception in place of throwing it. */
    public static String tryExecute(String command) throws IOException {
        try {
            return execute(command);
        } catch (IllegalStateException refused) {
            return refused.toString();
        }
    }

    /** Sessions one after another, as a continuous profiler runs them. */
    public static void cycle(int sessions, int millis, String options) throws IOException, InterruptedException {
        for (int i = 0; i < sessions; i++) {
            execute("start," + options);
            Thread.sleep(millis);
            stop();
        }
    }

    public static void start(String event, int interval) {
        PROFILER.start0(event, interval, true);
    }

    public static void stop() {
        PROFILER.stop0();
    }

    static void filter(Thread thread, boolean enable) {
        PROFILER.filterThread0(thread, enable);
    }

    public static long samples() {
        return PROFILER.getSamples();
    }

    private native void start0(String event, long interval, boolean reset);

    private native void stop0();

    private native String execute0(String command) throws IOException;

    private native byte[] execute1(String command) throws IOException;

    private native long getSamples();

    private native void filterThread0(Thread thread, boolean enable);
}

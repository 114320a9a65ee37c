package belay;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Objects;

/**
 * Profiles this JVM. Options are those of {@code -agentpath}, such as {@code "cpu=5ms"} or {@code "alloc"}.
 *
 * <p>Any thread may call these methods. They throw {@link IllegalArgumentException} for a bad option, {@link
 * IllegalStateException} when the profiler cannot do as asked, and {@link UnsatisfiedLinkError} when the
 * library cannot be loaded.
 */
public final class Belay {
    private Belay() {}

    /** Starts profiling, with earlier data cleared. With no event among the options, it samples the CPU. */
    public static void start(String... options) {
        run(command("start", options));
    }

    /** Stops profiling. The data stays, to be dumped any number of times. */
    public static void stop() {
        run("stop");
    }

    /** Returns the profile so far, running or stopped, in a format such as "pprof", "otlp" or "collapsed". */
    public static byte[] dump(String format, String... options) {
        if (format.isEmpty()) throw new IllegalArgumentException("Name a format, such as pprof or collapsed");
        return run(command("dump," + format, options));
    }

    /** Writes the profile so far, in the format that the options name or else the file's ending gives. */
    public static void dump(Path file, String... options) throws IOException {
        String path = file.toAbsolutePath().toString();
        if (path.contains(",")) {
            throw new IllegalArgumentException("An option cannot hold the comma in " + path
                    + ". Write the result of dump(format) there");
        }
        Natives.link();
        Natives.runCommand(command("dump,file=" + path.replace("%", "%%"), options));
    }

    /** Runs any option string whose answer is text, such as "status" or "resume,cpu". */
    public static String execute(String command) {
        return new String(run(command), StandardCharsets.UTF_8);
    }

    /**
     * Has sessions with the option "filter" keep this thread's samples, until it is removed or ends. It can be
     * called before they start. Returns false, and does nothing, for a thread that is virtual or not alive.
     */
    public static boolean addThread(Thread thread) {
        return choose(thread, true);
    }

    /** Undoes {@link #addThread}, and returns false for the same threads. */
    public static boolean removeThread(Thread thread) {
        return choose(thread, false);
    }

    private static boolean choose(Thread thread, boolean chosen) {
        Objects.requireNonNull(thread, "thread");
        Natives.link();
        return Natives.chooseThread(thread == Thread.currentThread() ? null : thread, chosen);
    }

    private static String command(String action, String[] options) {
        return action + "," + String.join(",", options);
    }

    private static byte[] run(String command) {
        Natives.link();
        try {
            return Natives.runCommand(command);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}

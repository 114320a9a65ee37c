package belay;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;

/** Finds the library, and holds its entry points. */
final class Natives {
    private static final String PROPERTY = "belay.library";

    // Not a static initializer, whose failure would be told once and then hidden by NoClassDefFoundError.
    private static volatile boolean linked;

    private Natives() {}

    static native byte[] runCommand(String command) throws IOException;

    /** Takes keys and values in turn, each ended by a NUL. False if this thread cannot carry labels. */
    static native boolean setThreadLabels(byte[] labels);

    /** Null is the calling thread. False unless it is a platform thread that has started and not ended. */
    static native boolean chooseThread(Thread thread, boolean chosen);

    static void link() {
        if (!linked) linkOnce();
    }

    private static synchronized void linkOnce() {
        if (linked) return;
        String chosen = System.getProperty(PROPERTY);
        try {
            if (chosen != null) {
                System.load(Paths.get(chosen).toAbsolutePath().toString());
            } else if (!loadedAsAgent()) {
                loadFromJar();
            }
        } catch (IOException | UnsatisfiedLinkError cause) {
            String advice = ". To load another file, set the property " + PROPERTY + " to its path";
            Error error = new UnsatisfiedLinkError("Could not load Belay: " + cause + advice);
            error.initCause(cause);
            throw error;
        }
        linked = true;
    }

    private static boolean loadedAsAgent() throws IOException {
        try {
            runCommand("version");
            return true;
        } catch (UnsatisfiedLinkError absent) {
            return false;
        }
    }

    private static String libraryForThisPlatform() throws IOException {
        String platform = System.getProperty("os.name") + " " + System.getProperty("os.arch");
        switch (platform) {
            case "Linux amd64":
            case "Linux x86_64":
                return "libbelay-linux-x64.so";
            case "Linux aarch64":
                return "libbelay-linux-arm64.so";
            default:
                throw new IOException("it runs on Linux amd64 and Linux aarch64, not on " + platform);
        }
    }

    private static void loadFromJar() throws IOException {
        String library = libraryForThisPlatform();
        // Written in place, so that it stays readable and writable by this user alone.
        Path copy = Files.createTempFile("libbelay", ".so");
        try {
            try (InputStream in = Natives.class.getResourceAsStream(library);
                    OutputStream out = Files.newOutputStream(copy)) {
                if (in == null) throw new IOException("this jar was built without " + library);
                byte[] buffer = new byte[1 << 16];
                for (int size = in.read(buffer); size >= 0; size = in.read(buffer)) {
                    out.write(buffer, 0, size);
                }
            }
            System.load(copy.toAbsolutePath().toString());
        } finally {
            Files.deleteIfExists(copy);
        }
    }
}

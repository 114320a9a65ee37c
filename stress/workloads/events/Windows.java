import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;

/** A thread that holds up safepoints, and work between two native functions. */
public final class Windows {
    private static volatile boolean done;

    /** An array copy has no safepoint poll, under any collector. */
    public static void holdUpSafepoints(int count) throws InterruptedException {
        long[] array = new long[24 << 20];
        done = false;
        Thread copier = Threads.start("copier", () -> {
            while (!done) shift(array);
        });
        for (int i = 0; i < count; i++) {
            Thread.sleep(2);
            Thread.getAllStackTraces();
        }
        done = true;
        copier.join();
    }

    private static void shift(long[] array) {
        System.arraycopy(array, 0, array, 1, array.length - 1);
    }

    public static void passSafepoints(int count) {
        for (int i = 0; i < count; i++) Thread.getAllStackTraces();
    }

    /** The JVM's own count of safepoints, and of the nanoseconds that it took to reach them. */
    public static String counters() throws IOException {
        byte[] file = Files.readAllBytes(Paths.get("/tmp/hsperfdata_" + System.getProperty("user.name"), Stage.pid()));
        return counter(file, "sun.rt.safepoints") + " " + counter(file, "sun.rt.safepointSyncTime");
    }

    // An entry's head has 20 bytes, ends with the value's offset, and is followed by the name.
    private static long counter(byte[] file, String name) {
        int entry = new String(file, StandardCharsets.ISO_8859_1).indexOf(name + "\0") - 20;
        ByteBuffer bytes = ByteBuffer.wrap(file).order(ByteOrder.nativeOrder());
        return bytes.getLong(entry + bytes.getInt(entry + 16));
    }

    public static void load(String library) {
        System.load(library);
    }

    /** Returns the least and the most nanoseconds that the window can have lasted. */
    public static String batch(int millis) {
        outside(millis / 2);
        long before = System.nanoTime();
        pass(true);
        long opened = System.nanoTime();
        inside(millis);
        long closing = System.nanoTime();
        pass(false);
        long after = System.nanoTime();
        outside(millis / 2);
        return (closing - opened) + " " + (after - before);
    }

    public static void flicker(int windows) {
        for (int i = 0; i < 2 * windows; i++) pass(i % 2 == 0);
    }

    private static void inside(int millis) {
        Cpu.burn(millis);
    }

    private static void outside(int millis) {
        Cpu.burn(millis);
    }

    private static native void pass(boolean opens);
}

import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** Native allocations of known sizes. See shims/native_memory.cc. */
public final class NativeMemory {
    private static final int WAYS = 8;
    private static final List<ByteBuffer> BUFFERS = new ArrayList<>();

    static {
        System.load(System.getProperty("lab.assets") + "/native_memory.so");
    }

    /** Binds some of the library's imports, and leaves the others to lazy binding. */
    public static void prepare() {
        allocate(0, false);
    }

    /** A megabyte in each of eight ways, so many times. */
    public static void keepEachWay(int times) {
        for (int i = 0; i < times * WAYS; i++) allocate(i % WAYS, true);
    }

    public static void dropEachWay(int times) {
        for (int i = 0; i < times * WAYS; i++) allocate(i % WAYS, false);
    }

    public static void keepSmall(int count, int size) {
        allocateMany(count, size, true);
    }

    public static void dropSmall(int count, int size) {
        allocateMany(count, size, false);
    }

    public static void keepBuffers(int megabytes) {
        for (int i = 0; i < megabytes; i++) BUFFERS.add(ByteBuffer.allocateDirect(1 << 20));
    }

    /** Returns once the JVM counts them as freed. */
    public static void dropBuffers(int megabytes) throws InterruptedException {
        long before = directBytes();
        for (int i = 0; i < megabytes; i++) ByteBuffer.allocateDirect(1 << 20);
        while (directBytes() > before + (1 << 19)) {
            System.gc();
            Thread.sleep(10);
        }
    }

    private static long directBytes() {
        for (BufferPoolMXBean pool : ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class)) {
            if (pool.getName().equals("direct")) return pool.getMemoryUsed();
        }
        throw new IllegalStateException("The JVM has no pool of direct buffers");
    }

    public static native void map();

    /** Loads a copy of the library, which at once keeps one megabyte and frees another, and unloads it. */
    public static native void runCopy(String path);

    public static native boolean allocateInOddPlaces();

    public static native void buildTables(int tables);

    private static native void allocate(int way, boolean keep);

    private static native void allocateMany(int count, int size, boolean keep);
}

import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;

/** Collections and other safepoints, and what the JVM itself says of them. */
public final class Collector {
    private static final List<Object> kept = new ArrayList<>();
    static Object garbage;

    public static void keep(int megabytes) {
        for (int i = 0; i < megabytes * 1024; i++) kept.add(new byte[1000]);
    }

    public static void collect(int times) {
        for (int i = 0; i < times; i++) System.gc();
    }

    /** Allocates until there have been so many more collections. */
    public static void churn(int collections) {
        GarbageCollectorMXBean young = ManagementFactory.getGarbageCollectorMXBeans().get(0);
        for (long end = young.getCollectionCount() + collections; young.getCollectionCount() < end; ) {
            garbage = new byte[32 << 10];
        }
    }

    /** Each is a safepoint with no collection. */
    public static void dumpThreads(int times) {
        for (int i = 0; i < times; i++) Thread.getAllStackTraces();
    }

    /** From now on, so many thread dumps come before each collection, which takes far longer than they do. */
    public static void alternate(int dumps) {
        Threads.repeat("alternating", () -> {
            dumpThreads(dumps);
            System.gc();
        });
    }

    /** Concurrent collectors have beans for their cycles too, which are left out. */
    public static String account() {
        long count = 0;
        long millis = 0;
        for (GarbageCollectorMXBean bean : ManagementFactory.getGarbageCollectorMXBeans()) {
            if (bean.getName().endsWith("Cycles") || bean.getName().equals("ZGC")) continue;
            count += bean.getCollectionCount();
            millis += bean.getCollectionTime();
        }
        // Under JDK 8's G1, the bean lags behind.
        long used = Math.max(ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed(),
                Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory());
        long committed = ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getCommitted();
        return count + " " + millis + " " + used + " " + committed;
    }
}

import java.lang.management.ManagementFactory;

public final class ClassChurn {
    private static final int CLASSES_PER_LOADER = 250;

    /**
     * Loads, runs and unloads classes. Each runs under frames that spell its number, so that a profile shows
     * whose name a frame should have. Returns how many classes the JVM unloaded meanwhile.
     */
    public static long run(int first, int count, int bits) throws ReflectiveOperationException {
        long before = unloaded();
        for (int done = 0; done < count; done += CLASSES_PER_LOADER) {
            runBatch(first + done, Math.min(CLASSES_PER_LOADER, count - done), bits);
            System.gc();
        }
        System.gc();
        return unloaded() - before;
    }

    public static void background() {
        Threads.repeat("class-churn", () -> {
            run(1, 50, 8);
            Thread.sleep(100);
        });
    }

    private static void runBatch(int first, int count, int bits) throws ReflectiveOperationException {
        Shapes loader = new Shapes();
        for (int number = first; number < first + count; number++) Bits.spell(number, bits, loader.instantiate(number));
    }

    private static long unloaded() {
        return ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount();
    }
}

import java.util.concurrent.atomic.AtomicLong;

/** Causes perf events, and gives the kernel's count of them or its own. See shims/counted_work.cc. */
public final class Counted {
    static {
        System.load(System.getProperty("lab.assets") + "/counted_work.so");
    }

    public static native long faults(int pages);

    /** Negative if naps were interrupted. */
    public static native long switches(int naps);

    public static native long restocks(int calls);

    public static native long mallocs(int calls);

    public static native long syscalls(int calls);

    public static native long offsetOfRestock();

    private static native boolean moveTo(int cpu, boolean batch);

    /** Links the natives, which calls malloc. */
    public static void prepare() {
        faults(1);
        switches(0);
        restocks(0);
        mallocs(0);
        syscalls(0);
    }

    /** Three quarters of them under one method, and the rest under another. */
    public static long unevenFaults(int pages) {
        return most(pages * 3 / 4) + rest(pages / 4);
    }

    private static long most(int pages) {
        return faults(pages);
    }

    private static long rest(int pages) {
        return faults(pages);
    }

    public static long restocksInTurn(int calls) {
        for (int i = 0; i < calls; i += 2) {
            restocks(1);
            everySecond();
        }
        return calls;
    }

    private static void everySecond() {
        restocks(1);
    }

    public static long restocksOnNewThreads(int threads, int calls) throws InterruptedException {
        AtomicLong sum = new AtomicLong();
        for (int i = 0; i < threads; i++) Threads.start("brief", () -> sum.addAndGet(restocks(calls))).join();
        return sum.get();
    }

    public static void burnAsBatch(int cpu, int millis) {
        if (!moveTo(cpu, true)) throw new IllegalStateException("cannot move to CPU " + cpu);
        Cpu.burn(millis);
        faults(1000);
    }

    public static void burnAsUsual(int cpu, int millis) {
        if (!moveTo(cpu, false)) throw new IllegalStateException("cannot move to CPU " + cpu);
        Cpu.burn(millis);
        faults(1000);
    }
}

import java.lang.reflect.Method;

/** Threads for the workloads. What one of them throws fails the lab's next call. */
final class Threads {
    interface Work {
        void run() throws Exception;
    }

    private static volatile Throwable failure;
    private static volatile Method startVirtual;

    static Runnable reporting(Work work) {
        return () -> {
            try {
                work.run();
            } catch (Throwable thrown) {
                failure = thrown;
            }
        };
    }

    static Thread start(String name, Work work) {
        Thread thread = new Thread(reporting(work), name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    /** By reflection, since the workloads are compiled for Java 8. */
    static Thread startVirtual(Work work) throws ReflectiveOperationException {
        if (startVirtual == null) startVirtual = Thread.class.getMethod("startVirtualThread", Runnable.class);
        return (Thread) startVirtual.invoke(null, reporting(work));
    }

    static void joinAll(Iterable<Thread> threads) throws InterruptedException {
        for (Thread thread : threads) thread.join();
    }

    static void repeat(String name, Work work) {
        start(name, () -> {
            while (true) work.run();
        });
    }

    static void rethrowFailure() throws Throwable {
        if (failure != null) throw failure;
    }
}

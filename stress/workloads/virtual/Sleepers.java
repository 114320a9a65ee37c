import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/** Virtual threads that spend their time unmounted, and measure it. */
public final class Sleepers {
    private static final AtomicLong SPENT = new AtomicLong();
    private static final List<ExecutorService> EXECUTORS = new ArrayList<>();
    static volatile Object garbage;

    /** Gives the nanoseconds spent in `rest`. Each way to start a thread puts it in another container. */
    public static long run(String container, String way, int threads, int millis) throws Exception {
        CountDownLatch done = new CountDownLatch(threads);
        Threads.Work work = () -> {
            long began = System.nanoTime();
            rest(way, began + millis * 1_000_000L);
            SPENT.addAndGet(System.nanoTime() - began);
            done.countDown();
        };
        if (container.equals("scope")) {
            // One scope belongs to a platform thread, and one to its subtask.
            fork(1, () -> fork(threads, work));
            return SPENT.getAndSet(0);
        }
        ExecutorService executor = container.equals("root") ? null : executorOf(container, threads);
        for (int i = 0; i < threads; i++) {
            if (executor == null) Threads.startVirtual(work);
            else executor.execute(Threads.reporting(work));
        }
        done.await();
        if (executor != null) executor.shutdown();
        return SPENT.getAndSet(0);
    }

    /** A thread for each request, each shorter than the time between two looks. */
    public static long brief(int millis) throws Exception {
        for (long end = System.nanoTime() + millis * 1_000_000L; System.nanoTime() < end; ) {
            for (int i = 0; i < 20; i++) {
                Threads.startVirtual(() -> {
                    long began = System.nanoTime();
                    rest("sleep", began + 3_000_000);
                    SPENT.addAndGet(System.nanoTime() - began);
                });
            }
            Thread.sleep(1);
        }
        Thread.sleep(100);
        return SPENT.getAndSet(0);
    }

    /** They stay parked for good. */
    public static void crowd(int threads) throws Exception {
        CountDownLatch parked = new CountDownLatch(threads);
        for (int i = 0; i < threads; i++) Threads.startVirtual(() -> idle(parked));
        parked.await();
    }

    /** So many executors, each with one thread that stays parked. */
    public static void executors(int count) throws Exception {
        CountDownLatch parked = new CountDownLatch(count);
        for (int i = 0; i < count; i++) {
            ExecutorService executor = executorOf("per-task", 1);
            EXECUTORS.add(executor);
            executor.execute(() -> idle(parked));
        }
        parked.await();
    }

    /** Keeps the collector moving objects, young and old, from now on. */
    public static void litter() {
        Threads.repeat("litter", () -> {
            for (int round = 0; round < 100; round++) {
                for (int i = 0; i < 1000; i++) garbage = new byte[1000];
                Thread.sleep(2);
            }
            System.gc();
        });
    }

    private static void idle(CountDownLatch parked) {
        parked.countDown();
        while (true) LockSupport.park();
    }

    private static void rest(String way, long end) throws Exception {
        if (way.equals("socket")) {
            try (ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
                    Socket client = new Socket(server.getInetAddress(), server.getLocalPort())) {
                client.setSoTimeout((int) Math.max(1, (end - System.nanoTime()) / 1_000_000));
                client.getInputStream().read();
            } catch (SocketTimeoutException expected) {
                return;
            }
        }
        Object monitor = new Object();
        while (System.nanoTime() < end) {
            if (way.equals("wait")) {
                synchronized (monitor) {
                    monitor.wait(7);
                }
            } else if (way.equals("yield")) {
                Cpu.sink = Cpu.churn(20_000);
                Thread.yield();
            } else if (way.equals("park")) {
                LockSupport.parkNanos(end - System.nanoTime());
            } else {
                Thread.sleep(3);
            }
        }
    }

    private static void fork(int subtasks, Threads.Work work) throws Exception {
        Class<?> type = Class.forName("java.util.concurrent.StructuredTaskScope");
        Object opened = type.isInterface() ? type.getMethod("open").invoke(null) : type.getConstructor().newInstance();
        try (AutoCloseable scope = (AutoCloseable) opened) {
            Callable<Object> subtask = Executors.callable(Threads.reporting(work));
            for (int i = 0; i < subtasks; i++) type.getMethod("fork", Callable.class).invoke(scope, subtask);
            type.getMethod("join").invoke(scope);
        }
    }

    private static ExecutorService executorOf(String container, int threads) throws ReflectiveOperationException {
        if (container.equals("per-task")) {
            return (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        }
        Object builder = Thread.class.getMethod("ofVirtual").invoke(null);
        return Executors.newFixedThreadPool(
                threads, (ThreadFactory) Class.forName("java.lang.Thread$Builder").getMethod("factory").invoke(builder));
    }
}

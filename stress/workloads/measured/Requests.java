import belay.Labels;
import belay.Span;
import belay.SpanScope;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/** Requests of several kinds. Each runs a method of its own, so a stack says which label `kind` it should have. */
public final class Requests {
    private static final int KINDS = 7;
    private static final ReentrantLock LOCK = new ReentrantLock();
    private static final Object MONITOR = new Object();
    private static final ExecutorService helpers = Executors.newFixedThreadPool(8, task -> {
        Thread thread = new Thread(task, "helper");
        thread.setDaemon(true);
        return thread;
    });
    private static final AtomicInteger ended = new AtomicInteger();
    private static CountDownLatch release;
    private static final List<Thread> waiting = new ArrayList<>();

    public static boolean spansAreActive() {
        try (Span span = Span.start("probe")) {
            return span.isActive();
        }
    }

    /** On "virtual" threads, one for each request, or on a "pool". Returns how many spans ended. */
    public static int serve(String threads, int requests, int atOnce) throws Exception {
        ended.set(0);
        ExecutorService pool = Executors.newFixedThreadPool(atOnce);
        List<Future<?>> all = new ArrayList<>();
        for (int i = 0; i < requests; i++) {
            int number = i;
            Threads.Work request = () -> request(number);
            Callable<?> task = () -> {
                if (threads.equals("virtual")) Threads.startVirtual(request).join();
                else request.run();
                return null;
            };
            all.add(pool.submit(task));
        }
        for (Future<?> one : all) one.get();
        pool.shutdown();
        return ended.get();
    }

    static void request(int number) throws Exception {
        switch (number % KINDS) {
        case 0:
            try (Span span = Span.traced("plain", 1, number, number + 1, "kind", "plain")) {
                plain();
                span.close();
            }
            break;
        case 1:
            try (Labels labels = Labels.of("kind", "scoped")) {
                scoped();
            }
            Span.start("empty").close();
            break;
        case 2:
            try (Span span = Span.start("nested", "kind", "outer"); Labels labels = Labels.of("kind", "nested")) {
                nested();
            }
            break;
        case 3:
            Span.start("endless", "kind", "endless");
            endless();
            // The next request on this thread displaces it.
            if (Thread.currentThread().getClass() == Thread.class) request(0);
            return;
        case 4:
            Span handed = Span.start("handed", "kind", "handed");
            handed();
            helpers.submit(handed::close).get();
            bare();
            break;
        case 5:
            Span carried = Span.start("carried", "kind", "carried");
            carried.leave();
            Future<?> done = helpers.submit(() -> {
                try (SpanScope scope = carried.enter()) {
                    carried();
                }
                carried.close();
                return null;
            });
            bare();
            done.get();
            break;
        default:
            bare();
            return;
        }
        ended.incrementAndGet();
    }

    static void plain() throws InterruptedException { work(); }
    static void scoped() throws InterruptedException { work(); }
    static void nested() throws InterruptedException { work(); }
    static void endless() throws InterruptedException { work(); }
    static void handed() throws InterruptedException { work(); }
    static void carried() throws InterruptedException { work(); }
    static void bare() throws InterruptedException { work(); }

    // A virtual thread leaves its carrier at each step. Before JDK 24 the monitor pins it.
    private static void work() throws InterruptedException {
        Cpu.sink = Cpu.churn(150_000);
        Thread.yield();
        for (int i = 0; i < 32; i++) Allocate.sink = new byte[8192];
        Thread.sleep(1);
        LOCK.lock();
        try {
            LockSupport.parkNanos(100_000);
        } finally {
            LOCK.unlock();
        }
        synchronized (MONITOR) {
            Cpu.sink = Cpu.churn(50_000);
            LockSupport.parkNanos(50_000);
        }
        Cpu.sink = Cpu.churn(150_000);
    }

    /** Virtual threads that die in a "span" or in a scope of "labels". Returns how many had room for it. */
    public static int abandon(String what, int threads) throws Exception {
        AtomicInteger active = new AtomicInteger();
        for (int done = 0; done < threads; done += 100) {
            List<Thread> batch = new ArrayList<>();
            for (int i = 0; i < 100; i++) {
                batch.add(Threads.startVirtual(() -> {
                    if (what.equals("span") ? Span.start("dead").isActive() : Labels.of("k", "v").isActive()) {
                        active.incrementAndGet();
                    }
                }));
            }
            Threads.joinAll(batch);
        }
        return active.get();
    }

    /** Virtual threads that each wait in a span, until `dismiss`. */
    public static void crowd(int threads) throws Exception {
        CountDownLatch arrived = new CountDownLatch(threads);
        release = new CountDownLatch(1);
        for (int i = 0; i < threads; i++) {
            waiting.add(Threads.startVirtual(() -> {
                try (Span span = Span.start("crowd")) {
                    arrived.countDown();
                    release.await();
                }
            }));
        }
        arrived.await();
    }

    public static void dismiss() throws InterruptedException {
        release.countDown();
        Threads.joinAll(waiting);
        waiting.clear();
    }

    /** Requests without end, and waits that outlast a session: parked, asleep, and pinned by a native frame. */
    public static void churn() {
        AtomicInteger numbers = new AtomicInteger();
        for (int i = 0; i < 12; i++) {
            Threads.repeat("client-" + i, () -> Threads.startVirtual(() -> request(numbers.getAndIncrement())).join());
        }
        Threads.repeat("platform", () -> request(numbers.getAndIncrement()));
        Threads.repeat("slow", () -> {
            ReentrantLock held = new ReentrantLock();
            List<Thread> batch = new ArrayList<>();
            for (int i = 0; i < 40; i++) {
                batch.add(Threads.startVirtual(() -> {
                    try (Span span = Span.start("slow")) {
                        held.lock();
                        Thread.sleep(3);
                        held.unlock();
                    }
                }));
            }
            Threads.joinAll(batch);
        });
        Threads.repeat("pinning", () -> {
            Threads.startVirtual(() -> {
                try (Span span = Span.start("pinned")) {
                    // Class.forName is native, and calls the loader.
                    Class.forName("Stage", false, SLOW_LOADER).getName();
                } catch (ClassNotFoundException expected) {
                    return;
                }
            }).join();
            Thread.sleep(50);
        });
    }

    private static final ClassLoader SLOW_LOADER = new ClassLoader(null) {
        @Override
        protected Class<?> findClass(String name) throws ClassNotFoundException {
            LockSupport.parkNanos(15_000_000);
            throw new ClassNotFoundException(name);
        }
    };
}

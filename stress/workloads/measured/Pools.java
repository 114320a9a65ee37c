import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.FutureTask;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;

/** Requests that wait for something other than a lock, beside workers that wait for work. */
public final class Pools {
    private static final AtomicLong WAITED = new AtomicLong();
    private static final ExecutorService PLATFORM = Executors.newFixedThreadPool(8, work -> {
        Thread thread = new Thread(work, "pooled");
        thread.setDaemon(true);
        return thread;
    });

    /** It hands over as HikariCP does. */
    private static final class Connections {
        final SynchronousQueue<Object> handoff = new SynchronousQueue<>(true);

        Object getConnection() throws InterruptedException {
            return handoff.poll(1, TimeUnit.MINUTES);
        }
    }

    /** Gives the nanoseconds that four requests, on "virtual" or "platform" threads, waited. */
    public static long waitFor(String what, String threads, int millis) throws Exception {
        int count = 4;
        Connections pool = new Connections();
        CompletableFuture<Object> promise = new CompletableFuture<>();
        FutureTask<Object> task = new FutureTask<>(() -> 0);
        BlockingQueue<Object> full = new ArrayBlockingQueue<>(count);
        while (full.offer(0)) continue;
        CountDownLatch done = new CountDownLatch(count);
        Threads.Work wait = what.equals("pool") ? pool::getConnection
                : what.equals("promise") ? promise::join
                : what.equals("task") ? task::get
                : () -> full.put(0);
        for (int i = 0; i < count; i++) run(threads, () -> request(wait, done));
        Thread.sleep(millis);
        promise.complete(0);
        task.run();
        full.clear();
        for (int i = 0; i < count && what.equals("pool"); i++) pool.handoff.put(0);
        done.await();
        return WAITED.getAndSet(0);
    }

    /** Workers with nothing to do, from now on. */
    public static void idle(String threads) throws Exception {
        List<Threads.Work> waits = new ArrayList<>();
        waits.add(new LinkedBlockingQueue<>()::take);
        waits.add(new SynchronousQueue<>()::take);
        waits.add(() -> Thread.sleep(Long.MAX_VALUE));
        for (Threads.Work wait : waits) run(threads, () -> idler(wait));
    }

    private static void run(String threads, Threads.Work work) throws ReflectiveOperationException {
        if (threads.equals("virtual")) Threads.startVirtual(work);
        else PLATFORM.execute(Threads.reporting(work));
    }

    private static void request(Threads.Work wait, CountDownLatch done) throws Exception {
        long began = System.nanoTime();
        wait.run();
        WAITED.addAndGet(System.nanoTime() - began);
        done.countDown();
    }

    private static void idler(Threads.Work wait) throws Exception {
        wait.run();
    }
}

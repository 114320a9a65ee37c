import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** Clients that each repeat an operation, in slices of time, and note how long each took. */
public final class Load {
    private static final List<Client> CLIENTS = new ArrayList<>();
    private static final ExecutorService THREADS = Executors.newCachedThreadPool(work -> {
        Thread thread = new Thread(work, "client");
        thread.setDaemon(true);
        return thread;
    });
    private static volatile long deadline;

    private static final class Client implements Callable<Void> {
        private final Threads.Work operation;
        private long[] latencies = new long[1 << 16];
        private int count;

        Client(Threads.Work operation) {
            this.operation = operation;
        }

        @Override
        public Void call() throws Exception {
            long now = System.nanoTime();
            do {
                long began = now;
                operation.run();
                now = System.nanoTime();
                if (count == latencies.length) latencies = Arrays.copyOf(latencies, 2 * count);
                latencies[count++] = now - began;
            } while (now < deadline);
            return null;
        }
    }

    static void add(Threads.Work operation) {
        CLIENTS.add(new Client(operation));
    }

    /** Returns the nanoseconds that it took, and the number of operations. */
    public static String slice(int millis) throws InterruptedException, ExecutionException {
        int before = count();
        long start = System.nanoTime();
        deadline = start + millis * 1_000_000L;
        for (Future<Void> client : THREADS.invokeAll(CLIENTS)) client.get();
        return (System.nanoTime() - start) + " " + (count() - before);
    }

    /** In nanoseconds, of the operations since the last call. */
    public static long takePercentile(int percent) {
        long[] all = new long[count()];
        int size = 0;
        for (Client client : CLIENTS) {
            System.arraycopy(client.latencies, 0, all, size, client.count);
            size += client.count;
            client.count = 0;
        }
        Arrays.sort(all);
        return all[(int) ((size - 1L) * percent / 100)];
    }

    private static int count() {
        int count = 0;
        for (Client client : CLIENTS) count += client.count;
        return count;
    }
}

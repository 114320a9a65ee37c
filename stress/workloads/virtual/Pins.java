import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;

/** A virtual thread that waits where it may be unable to leave its carrier. */
public final class Pins {
    private static volatile Runnable initializerWork;

    private static final class Initialized {
        static {
            initializerWork.run();
        }

        static void touch() {}
    }

    public static void load(String library) {
        System.load(library);
    }

    /** Gives the nanoseconds that it waited, under that `pin`, for a lock that a platform thread holds. */
    public static long waitUnder(String pin, int millis) throws Exception {
        ReentrantLock lock = new ReentrantLock();
        AtomicLong waited = new AtomicLong();
        Runnable wait = () -> waitForLock(lock, waited);
        lock.lock();
        Thread thread = Threads.startVirtual(() -> {
            if (pin.equals("native")) {
                callThroughJni(wait);
            } else if (pin.equals("initializer")) {
                initializerWork = wait;
                Initialized.touch();
            } else if (pin.equals("synchronized")) {
                synchronized (waited) {
                    wait.run();
                }
            } else {
                wait.run();
            }
        });
        Thread.sleep(millis);
        lock.unlock();
        thread.join();
        return waited.get();
    }

    private static void waitForLock(ReentrantLock lock, AtomicLong waited) {
        long began = System.nanoTime();
        lock.lock();
        waited.set(System.nanoTime() - began);
        lock.unlock();
    }

    private static native void callThroughJni(Runnable work);
}

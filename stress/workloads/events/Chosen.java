import java.io.File;
import java.io.IOException;
import java.util.concurrent.Semaphore;

/** Threads that `filter` keeps or leaves out. */
public final class Chosen {
    private static Thread sleeper;

    public static String ownId() throws IOException {
        return new File("/proc/thread-self").getCanonicalFile().getName();
    }

    public static void burnElsewhere(int millis) throws InterruptedException {
        Threads.start("elsewhere", () -> Cpu.burn(millis)).join();
    }

    public static void burnWhileAdded(int millis) {
        Natives.filter(null, true);
        Cpu.burn(millis);
        Natives.filter(null, false);
    }

    public static void addSleeper() {
        sleeper = Threads.start("sleeper", Chosen::sleepForGood);
        Natives.filter(sleeper, true);
    }

    public static void removeSleeper() {
        Natives.filter(sleeper, false);
    }

    private static void sleepForGood() throws InterruptedException {
        new Semaphore(0).acquire();
    }

    public static void addSelf() {
        Natives.filter(null, true);
    }
}

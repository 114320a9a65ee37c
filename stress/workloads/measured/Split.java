import java.util.concurrent.locks.LockSupport;

/** CPU time split 60/30/10 among three methods. */
public final class Split {
    private static Thread inlining;
    private static volatile long inlinedRounds;

    /**
     * Rounds of 100 ms, on a new thread. Each share is a block that is long against the kernel's tick, so that a
     * profile is off by at most one tick a block. The pauses keep the rounds out of step with the tick, or those
     * errors would all be the same. Returns the three percentages as measured: the interpreter overruns each block.
     */
    public static String run(int rounds) throws InterruptedException {
        double[] nanos = new double[3];
        Threads.start("split", () -> {
            for (int i = 0; i < rounds; i++) {
                round(1, nanos);
                LockSupport.parkNanos((long) (Math.random() * 10_000_000));
            }
        }).join();
        double percent = (nanos[0] + nanos[1] + nanos[2]) / 100;
        return nanos[0] / percent + " " + nanos[1] / percent + " " + nanos[2] / percent;
    }

    /**
     * One round of a second, on a new thread, for engines that sample only at the kernel's tick. The 200 ms before
     * it are there so that a late start of sampling is not taken for a wrong share.
     */
    public static void runLongRound() throws InterruptedException {
        Threads.start("split", () -> {
            Cpu.burn(200);
            round(10, new double[3]);
        }).join();
    }

    private static void round(int scale, double[] nanos) {
        long start = Cpu.nanos();
        sixty(scale);
        long second = Cpu.nanos();
        thirty(scale);
        long third = Cpu.nanos();
        ten(scale);
        nanos[0] += second - start;
        nanos[1] += third - second;
        nanos[2] += Cpu.nanos() - third;
    }

    private static void sixty(int scale) {
        Cpu.burn(60 * scale);
    }

    private static void thirty(int scale) {
        Cpu.burn(30 * scale);
    }

    private static void ten(int scale) {
        Cpu.burn(10 * scale);
    }

    /** The same split within each millisecond of the clock, as in a loop whose rounds all take as long. */
    public static void runInStep(int millis) {
        long end = Cpu.nanos() + millis * 1_000_000L;
        while (Cpu.nanos() < end) {
            for (int i = 0; i < 100; i++) InStep.round();
        }
    }

    private static final class InStep {
        static void round() {
            sixty();
            thirty();
            ten();
        }

        static void sixty() {
            spinWithin(0, 6);
        }

        static void thirty() {
            spinWithin(6, 9);
        }

        static void ten() {
            spinWithin(9, 10);
        }

        static void spinWithin(int fromTenth, int untilTenth) {
            for (long tenth = fromTenth; tenth >= fromTenth && tenth < untilTenth; ) {
                tenth = System.nanoTime() / 100_000 % 10;
            }
        }
    }

    /** The same split within one compiled method, where only debug records tell the three apart. */
    public static void runInlined(int millis) {
        long end = Cpu.nanos() + millis * 1_000_000L;
        while (Cpu.nanos() < end) {
            for (int i = 0; i < 100; i++) Cpu.sink = Inlined.round();
        }
    }

    /**
     * The same from now on. Returns once the code is compiled for good: HotSpot compiles the outer loop after 60,000
     * rounds, and again 40,000 later.
     */
    public static void keepRunningInlined() throws InterruptedException {
        inlining = Threads.start("inlining", () -> {
            for (; ; inlinedRounds++) Cpu.sink = Inlined.round();
        });
        while (inlinedRounds < 150_000) Thread.sleep(10);
    }

    /** Until that has used so much more CPU time. */
    public static void awaitInlined(int millis) throws InterruptedException {
        long end = Cpu.nanos(inlining) + millis * 1_000_000L;
        while (Cpu.nanos(inlining) < end) Thread.sleep(10);
    }

    private static final class Inlined {
        static long round() {
            return sixty() + thirty() + ten();
        }

        static long sixty() {
            return Cpu.churn(6000);
        }

        static long thirty() {
            return Cpu.churn(3000);
        }

        static long ten() {
            return Cpu.churn(1000);
        }
    }
}

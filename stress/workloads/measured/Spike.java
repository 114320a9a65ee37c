import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;

/** A thread that is a third busy, but for one spike, beside others that go on as ever. */
public final class Spike {
    private static final Object NEVER_FREE = new Object();
    private static volatile int askedMillis;
    private static volatile String answer;

    /** The rest of the process makes a thousand new stacks after each pause. */
    public static void begin(int pauseMillis) {
        Threads.repeat("branching", () -> {
            Bits.allocateEverywhere(1000);
            Thread.sleep(pauseMillis);
        });
        Threads.start("holding", () -> {
            synchronized (NEVER_FREE) {
                Threads.start("blocked", () -> {
                    synchronized (NEVER_FREE) {
                        Cpu.sink++;
                    }
                });
                Thread.sleep(Long.MAX_VALUE);
            }
        });
        Threads.repeat("spiking", () -> {
            calm();
            if (askedMillis != 0 && answer == null) answer = burst(askedMillis);
        });
    }

    /** Gives its start and end as times of day at +05:30, then its length and its CPU time in nanoseconds. */
    public static String spike(int millis) throws InterruptedException {
        askedMillis = millis;
        while (answer == null) Thread.sleep(10);
        return answer;
    }

    private static void calm() throws InterruptedException {
        Cpu.burn(5);
        Thread.sleep(10);
    }

    private static String burst(int millis) {
        DateTimeFormatter clock =
                DateTimeFormatter.ofPattern("HH:mm:ss.SSS").withZone(ZoneOffset.ofHoursMinutes(5, 30));
        long start = System.currentTimeMillis();
        long cpu = Cpu.nanos();
        // On a crowded machine it goes on until it has used enough for a hundred samples.
        while (System.currentTimeMillis() < start + millis || Cpu.nanos() - cpu < 1_000_000_000L) {
            for (int i = 0; i < 1000; i++) Cpu.sink = Cpu.churn(20_000);
        }
        cpu = Cpu.nanos() - cpu;
        long end = System.currentTimeMillis();
        return clock.format(Instant.ofEpochMilli(start)) + " " + clock.format(Instant.ofEpochMilli(end)) + " "
                + (end - start) * 1_000_000 + " " + cpu;
    }
}

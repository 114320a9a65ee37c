import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.lang.reflect.Field;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.atomic.AtomicLong;

/** Calls whose number and length the program knows. */
public final class Traced {
    /** By the clock inside each call, and by the one around it. The profiler's reading lies between. */
    private static long[] inside;
    private static long[] around;
    static volatile int sink;

    static class Base {
        Base(int value) {}
    }

    static final class Target extends Base implements Comparable<Target> {
        Target(int value) {
            super(value == 1 ? fail() : new StringBuilder().length());
            if (value == 2) fail();
        }

        static long spin(long nanos) {
            long start = System.nanoTime();
            long spent;
            do {
                spent = System.nanoTime() - start;
            } while (spent < nanos);
            return spent;
        }

        static long sleep(int millis) throws InterruptedException {
            long start = System.nanoTime();
            Thread.sleep(millis);
            return System.nanoTime() - start;
        }

        double branch(int value, String[] words, double other) {
            synchronized (this) {
                switch (value) {
                    case 0: return other;
                    case 1: return fail();
                    case 2: return words.length;
                    default: return -1;
                }
            }
        }

        static int tiny(int value) {
            return value * 31 + 7;
        }

        @Override
        public int compareTo(Target other) {
            return 0;
        }
    }

    public static final class Late implements Runnable {
        @Override
        public void run() {}
    }

    private static int fail() {
        throw new IllegalStateException();
    }

    public static void load() {
        sink = Target.tiny(0);
    }

    /** Every fifth is slow. */
    public static void spins(int calls) {
        inside = new long[calls];
        around = new long[calls];
        for (int i = 0; i < calls; i++) {
            long start = System.nanoTime();
            inside[i] = Target.spin(i % 5 == 0 ? 3_000_000 : 500_000);
            around[i] = System.nanoTime() - start;
        }
    }

    /** The sleeps overlap on few carriers. */
    public static void virtualSleeps(int calls) throws Exception {
        inside = new long[calls];
        around = new long[calls];
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < calls; i++) {
            int own = i;
            threads.add(Threads.startVirtual(() -> {
                long start = System.nanoTime();
                inside[own] = Target.sleep(10 + own);
                around[own] = System.nanoTime() - start;
            }));
        }
        Threads.joinAll(threads);
    }

    // These three give two numbers, one by each clock.

    public static String total() {
        return Arrays.stream(inside).sum() + " " + Arrays.stream(around).sum();
    }

    public static String percentile(int percent) {
        Arrays.sort(inside);
        Arrays.sort(around);
        int rank = (inside.length * percent + 99) / 100 - 1;
        return inside[rank] + " " + around[rank];
    }

    public static String atLeast(int nanos) {
        return Arrays.stream(inside).filter(one -> one >= nanos).count() + " "
                + Arrays.stream(around).filter(one -> one >= nanos).count();
    }

    /** Each round has 4 constructors and 4 branches, of which 2 and 1 throw, and 1 of each other call. */
    public static double shapes(int rounds) throws Exception {
        URL[] path = {Traced.class.getProtectionDomain().getCodeSource().getLocation()};
        // As in OSGi, it asks the boot loader only for java.*.
        ClassLoader strict = new URLClassLoader(path, null) {
            @Override
            protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
                return name.startsWith("java.") ? super.loadClass(name, resolve) : findClass(name);
            }
        };
        Runnable late = (Runnable) strict.loadClass("Traced$Late").getConstructor().newInstance();
        double sum = 0;
        for (int round = 0; round < rounds; round++) {
            Target target = null;
            for (int value = 0; value < 4; value++) {
                try {
                    target = new Target(value);
                } catch (IllegalStateException expected) {
                    sum += 10;
                }
                try {
                    sum += target.branch(value, new String[3], 0.5);
                } catch (IllegalStateException expected) {
                    sum += 100;
                }
            }
            Comparable<Target> bridged = target;
            sum += bridged.compareTo(target);
            late.run();
            property();
        }
        return sum;
    }

    private static void property() {
        new Properties().getProperty("none");
    }

    public static void tiny(int calls) {
        int value = 0;
        for (int i = 0; i < calls; i++) value = Target.tiny(value);
        sink = value;
    }

    /** Two threads call from two places in turn. Returns the number of calls. */
    public static long hot(int millis) throws InterruptedException {
        AtomicLong calls = new AtomicLong();
        long end = System.nanoTime() + millis * 1_000_000L;
        Threads.Work work = () -> {
            for (; System.nanoTime() < end; calls.addAndGet(20_000)) inTurn(10_000);
        };
        Threads.joinAll(Arrays.asList(Threads.start("hot", work), Threads.start("hot", work)));
        return calls.get();
    }

    private static void inTurn(int pairs) {
        int value = 0;
        for (int i = 0; i < pairs; i++) value = Target.tiny(fromOdd(value));
        sink = value;
    }

    private static int fromOdd(int value) {
        return Target.tiny(value);
    }

    /** Each session has calls enough for the JIT. */
    public static void cycles(int count, String options) throws Exception {
        for (int i = 0; i < count; i++) {
            Natives.execute("start," + options);
            tiny(20_000);
            property();
            Natives.stop();
        }
    }

    /** The same with no profiler, under shims/bare_agent.cc, which changes no code. */
    public static void bareCycles(int count) {
        System.load(System.getProperty("lab.assets") + "/bare_agent.so");
        for (int i = 0; i < count; i++) {
            retransformBoth();
            tiny(20_000);
            property();
            retransformBoth();
        }
    }

    /** JVMTI's error when that agent retransforms a class, or zero. */
    public static int bareRefusal(String name) throws ClassNotFoundException {
        System.load(System.getProperty("lab.assets") + "/bare_agent.so");
        Class<?> type = Class.forName(name, false, Traced.class.getClassLoader());
        type.getDeclaredConstructors();
        return retransform(type);
    }

    private static void retransformBoth() {
        if (retransform(Target.class) != 0 || retransform(Properties.class) != 0) fail();
    }

    private static native int retransform(Class<?> changed);

    public static long metaspaceKb() {
        long used = 0;
        for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans()) {
            if (pool.getName().equals("Metaspace")) used += pool.getUsage().getUsed();
        }
        return used / 1024;
    }

    /** By the JVM's count. From JDK 9 it needs java.lang to be open. */
    public static int redefinitions(String name) throws ReflectiveOperationException {
        Field count = Class.class.getDeclaredField("classRedefinedCount");
        count.setAccessible(true);
        return count.getInt(Class.forName(name, false, Traced.class.getClassLoader()));
    }
}

import java.lang.instrument.ClassDefinition;
import java.lang.instrument.Instrumentation;
import java.util.concurrent.atomic.AtomicBoolean;

/** Replaces classes while their methods run. Needs -javaagent on the workloads' jar. */
public final class Redefine {
    private static Instrumentation instrumentation;

    public static void premain(String options, Instrumentation given) {
        instrumentation = given;
    }

    /** Methods of one shape, whose memory the JVM hands from one to another as it frees old versions. */
    static final class Twins {
        static void first() { allocate(); }

        static void second() { allocate(); }

        static void third() { allocate(); }

        static void fourth() { allocate(); }
    }

    private static void allocate() {
        Allocate.sink = new byte[1 << 20];
    }

    /** Calls each twin under frames that spell its place. No class is unloaded. */
    public static void twins(int times) throws Exception {
        Runnable[] twins = {() -> Twins.first(), () -> Twins.second(), () -> Twins.third(), () -> Twins.fourth()};
        for (int i = 0; i < times; i++) {
            for (int place = 0; place < twins.length; place++) Bits.spell(place, 2, twins[place]);
            instrumentation.retransformClasses(Twins.class);
            if (i % 3 == 0) System.gc();
        }
    }

    public static void run(int times) throws Exception {
        Runnable shape = new Shapes().instantiate(1);
        // HotSpot can garble a class that is retransformed while another thread links it.
        Bits.spell(1, 1, shape);
        AtomicBoolean done = new AtomicBoolean();
        Thread runner = Threads.start("redefined", () -> {
            while (!done.get()) Bits.spell(1, 1, shape);
        });
        for (int i = 0; i < times; i++) {
            instrumentation.redefineClasses(new ClassDefinition(shape.getClass(), Shapes.bytes(1)));
            instrumentation.retransformClasses(Cpu.class, Bits.class);
            if (i % 10 == 0) System.gc();
            Cpu.burn(5);
        }
        done.set(true);
        runner.join();
    }
}

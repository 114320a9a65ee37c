import java.lang.instrument.ClassDefinition;
import java.lang.instrument.Instrumentation;
import java.util.concurrent.atomic.AtomicBoolean;

/** Replaces classes while their methods run. Needs -javaagent on the workloads' jar. */
public final class Redefine {
    private static Instrumentation instrumentation;

    public static void premain(String options, Instrumentation given) {
        instrumentation = given;
    }

    public static void run(int times) throws Exception {
        Runnable shape = new Shapes().instantiate(1);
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

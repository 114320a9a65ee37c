import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Array;

/** Calls itself as a foreign function. It needs JDK 22, and uses reflection because the workloads are Java 8. */
public final class Upcall {
    public static void run(int millis) throws Throwable {
        MethodHandle target = MethodHandles.lookup()
                .findStatic(Upcall.class, "calledBack", MethodType.methodType(void.class, int.class));
        Class<?> linkers = foreign("Linker");
        Class<?> descriptors = foreign("FunctionDescriptor");
        Object linker = linkers.getMethod("nativeLinker").invoke(null);
        Object arena = foreign("Arena").getMethod("global").invoke(null);
        Object noLayouts = Array.newInstance(foreign("MemoryLayout"), 0);
        Object noOptions = Array.newInstance(foreign("Linker$Option"), 0);
        Object descriptor = descriptors.getMethod("ofVoid", noLayouts.getClass()).invoke(null, noLayouts);
        Object function = linkers
                .getMethod("upcallStub", MethodHandle.class, descriptors, foreign("Arena"), noOptions.getClass())
                .invoke(linker, MethodHandles.insertArguments(target, 0, millis), descriptor, arena, noOptions);
        MethodHandle call = (MethodHandle) linkers
                .getMethod("downcallHandle", foreign("MemorySegment"), descriptors, noOptions.getClass())
                .invoke(linker, function, descriptor, noOptions);
        call.invokeExact();
    }

    private static void calledBack(int millis) {
        Cpu.burn(millis);
    }

    private static Class<?> foreign(String name) throws ClassNotFoundException {
        return Class.forName("java.lang.foreign." + name);
    }
}

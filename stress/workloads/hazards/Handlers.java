import java.lang.reflect.Proxy;

/** Other libraries' signal handlers, at their worst. See shims/handlers.cc. */
public final class Handlers {
    static {
        System.load(System.getProperty("lab.assets") + "/handlers.so");
    }

    /** Library 0 or 1 puts its SIGSEGV handler in front, unless it is there. It passes on what is not its own. */
    public static native void stepInFront(int which);

    /** Causes a fault that only that library's handler can mend, and returns how often the handler ran. */
    public static native int faultOnPurpose(int which);

    /** These two put back the SIGSEGV handler of an earlier time. */
    public static native void save();

    public static native void restore();

    /** A handler that leaves by longjmp, and so relies on blocking nothing. */
    public static native void installJumper();

    /** Returns how many signals that left blocked. */
    public static native int jumpOutOfFault();

    /** Gives the profiler's sampling signals their default action, and returns how many there were. */
    public static native int resetProfilersSignals();

    /** Interrupts this thread 5,000 times a second with a handler that makes one of library 0's faults. */
    public static native void startSampler();

    /** How often that handler ran, or -1 if it ever failed to return. */
    public static native int stopSampler();

    /** By reflection, since the compiler hides sun.misc.Signal. */
    public static void handleInJava(String name) throws ReflectiveOperationException {
        Class<?> signal = Class.forName("sun.misc.Signal");
        Class<?> handler = Class.forName("sun.misc.SignalHandler");
        Object ignoring = Proxy.newProxyInstance(Handlers.class.getClassLoader(), new Class<?>[] {handler}, (proxy, method, arguments) -> null);
        signal.getMethod("handle", signal, handler).invoke(null, signal.getConstructor(String.class).newInstance(name), ignoring);
    }

    public static native void crash();

    /** Crashes, once, in a signal handler that has interrupted the profiler's code on this thread. */
    public static native void crashOverProfiler();
}

package belay;

/**
 * Defined in the boot loader. From JDK 15 the JVM prints a warning when a platform class's native method is
 * rebound by any other code (JDK-8238460), and it judges by the caller of the native method that does it.
 */
final class ParkBinder {
    private ParkBinder() {}

    static int bind(Class<?> unsafe) {
        return rebind(unsafe);
    }

    private static native int rebind(Class<?> unsafe);
}

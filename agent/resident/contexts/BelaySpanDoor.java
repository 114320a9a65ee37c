/**
 * Defined in the boot loader when the first session starts, so that belay.Span can reach the library from any class
 * loader without loading it. It has no package, so that shading leaves its name alone.
 */
public final class BelaySpanDoor {
    private BelaySpanDoor() {}

    public static native int adopt(Class<?> port);
}

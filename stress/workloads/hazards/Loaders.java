import java.io.IOException;
import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.HashMap;
import java.util.Map;

/** Several applications in one JVM, each with its own class loader, Natives class and copy of the library. */
public final class Loaders {
    private static final Map<String, URLClassLoader> BY_LIBRARY = new HashMap<>();

    public static void load(String library) throws ReflectiveOperationException {
        URL jar = Loaders.class.getProtectionDomain().getCodeSource().getLocation();
        BY_LIBRARY.put(library, new URLClassLoader(new URL[] {jar}, null));
        call(library, "load", library);
    }

    public static Object execute(String library, String command) throws ReflectiveOperationException {
        return call(library, "execute", command);
    }

    /** Has the loader collected, upon which the JVM unloads its libraries. */
    public static void drop(String library) throws IOException, InterruptedException {
        BY_LIBRARY.get(library).close();
        WeakReference<ClassLoader> loader = new WeakReference<>(BY_LIBRARY.remove(library));
        while (loader.get() != null) {
            System.gc();
            Thread.sleep(20);
        }
    }

    private static Object call(String library, String method, String argument) throws ReflectiveOperationException {
        return BY_LIBRARY.get(library).loadClass("Natives").getMethod(method, String.class).invoke(null, argument);
    }
}

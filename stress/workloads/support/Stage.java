import java.io.BufferedReader;
import java.io.File;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.nio.charset.StandardCharsets;

/**
 * The main class of the lab's JVMs. Standard input is a socket. Each line from it names a public static method
 * and its arguments, separated by tabs. The reply is '+' and the result, or '-' and the exception, then a NUL.
 */
public final class Stage {
    public static void main(String[] args) throws IOException {
        BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        OutputStream replies = new FileOutputStream(FileDescriptor.in);
        for (String line; (line = requests.readLine()) != null; ) {
            replies.write(answer(line.split("\t", -1)).concat("\0").getBytes(StandardCharsets.UTF_8));
        }
    }

    public static void ping() {}

    public static long nanoTime() {
        return System.nanoTime();
    }

    public static void collectGarbage() {
        System.gc();
    }

    public static String pid() throws IOException {
        return new File("/proc/self").getCanonicalFile().getName();
    }

    public static void exitAfter(int millis) throws InterruptedException {
        Thread.sleep(millis);
        System.exit(0);
    }

    public static long codeCacheKb() {
        long used = 0;
        for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans()) {
            if (pool.getName().startsWith("Code")) used += pool.getUsage().getUsed();
        }
        return used / 1024;
    }

    private static String answer(String[] words) {
        try {
            Object result = invoke(words);
            Threads.rethrowFailure();
            return result == null ? "+" : "+" + result;
        } catch (Throwable thrown) {
            StringWriter trace = new StringWriter();
            Throwable cause = thrown instanceof InvocationTargetException ? thrown.getCause() : thrown;
            cause.printStackTrace(new PrintWriter(trace));
            return "-" + trace;
        }
    }

    private static Object invoke(String[] words) throws ReflectiveOperationException {
        int dot = words[0].indexOf('.');
        for (Method method : Class.forName(words[0].substring(0, dot)).getMethods()) {
            Class<?>[] types = method.getParameterTypes();
            if (!method.getName().equals(words[0].substring(dot + 1)) || types.length != words.length - 1) continue;
            Object[] arguments = new Object[types.length];
            for (int i = 0; i < types.length; i++) {
                arguments[i] = types[i] == int.class ? Integer.valueOf(words[i + 1]) : words[i + 1];
            }
            return method.invoke(null, arguments);
        }
        throw new NoSuchMethodException(words[0]);
    }
}

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.Locale;

/** Defines copies of Shape000000 under other numbers. They can be unloaded once their loader is dropped. */
final class Shapes extends ClassLoader {
    private static final String TEMPLATE = readTemplate();

    static byte[] bytes(int number) {
        String name = String.format(Locale.ROOT, "Shape%06d", number);
        return TEMPLATE.replace("Shape000000", name).getBytes(StandardCharsets.ISO_8859_1);
    }

    Class<?> define(int number) {
        byte[] bytes = bytes(number);
        return defineClass(null, bytes, 0, bytes.length);
    }

    Runnable instantiate(int number) throws ReflectiveOperationException {
        return (Runnable) define(number).getConstructor().newInstance();
    }

    private static String readTemplate() {
        try (InputStream in = Shapes.class.getResourceAsStream("Shape000000.class")) {
            ByteArrayOutputStream out = new ByteArrayOutputStream();
            for (int b; (b = in.read()) >= 0; ) out.write(b);
            return out.toString("ISO-8859-1");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}

import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;

/** Two libraries that take turns at one address. Each is only ever called from a method of its own. */
public final class Plugins {
    /** Runs new copies of DIRECTORY/a.so and b.so, and returns the milliseconds of CPU time that it took. */
    public static long alternate(String directory, int rounds, int micros, int delete) throws IOException {
        long nanos = 0;
        for (int i = 0; i < 2 * rounds; i++) {
            Path copy = Files.createTempDirectory(Paths.get(directory), "copy").resolve("plugin.so");
            Files.copy(Paths.get(directory, i % 2 == 0 ? "a.so" : "b.so"), copy);
            long start = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
            if (i % 2 == 0) {
                runA(copy, micros);
            } else {
                runB(copy, micros);
            }
            nanos += ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() - start;
            if (delete != 0) Files.delete(copy);
        }
        return nanos / 1000000;
    }

    private static void runA(Path library, int micros) {
        Neighbour.runPlugin(library.toString(), micros, 0);
    }

    private static void runB(Path library, int micros) {
        Neighbour.runPlugin(library.toString(), micros, 0);
    }
}

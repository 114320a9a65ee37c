import java.io.IOException;
import java.net.URI;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Has every method of the JDK's classes traced, a batch at a time, and the JVM link each class meanwhile. */
public final class TracedJdk {
    private static final int BATCH = 80;
    private static final Pattern REFUSAL = Pattern.compile("trace=(\\S+)\\.\\* was left as it was: the JVM refused");
    private static final List<String> CHOSEN = new ArrayList<>();
    private static final List<String> REFUSED = new ArrayList<>();

    /** Takes every nth class with that prefix, and returns the number of batches. */
    public static int choose(String prefix, int nth) throws IOException {
        List<String> all = classes(prefix);
        CHOSEN.clear();
        for (int i = 0; i < all.size(); i += nth) CHOSEN.add(all.get(i));
        return (CHOSEN.size() + BATCH - 1) / BATCH;
    }

    /** Returns how many of the batch's classes the JVM says were changed. */
    public static int verify(int number) throws Exception {
        List<String> batch = CHOSEN.subList(number * BATCH, Math.min((number + 1) * BATCH, CHOSEN.size()));
        // With a wildcard, a class that has no code is no error.
        Natives.execute(batch.stream().map(name -> ",trace=*" + name + ".*").reduce("start", String::concat));
        List<String> linked = new ArrayList<>();
        for (String name : batch) {
            try {
                Class.forName(name, false, TracedJdk.class.getClassLoader()).getDeclaredConstructors();
                linked.add(name);
            } catch (ClassNotFoundException | NoClassDefFoundError | IllegalAccessError unresolvedModule) {
                // The verifier's errors are others.
            }
        }
        String summary = Natives.execute("stop,summary");
        for (Matcher refusal = REFUSAL.matcher(summary); refusal.find(); ) REFUSED.add(refusal.group(1));
        String rest = REFUSAL.matcher(summary).replaceAll("");
        if (rest.contains("refused") || rest.contains("cannot read")) throw new AssertionError(summary);
        int changed = 0;
        for (String name : linked) changed += Traced.redefinitions(name) > 0 ? 1 : 0;
        return changed;
    }

    /** The classes that the JVM would not retransform. */
    public static String refused() {
        return String.join(" ", REFUSED);
    }

    private static List<String> classes(String prefix) throws IOException {
        Path jar = Paths.get(System.getProperty("java.home"), "lib", "rt.jar");
        boolean modular = !Files.exists(jar);
        Path root = modular ? FileSystems.getFileSystem(URI.create("jrt:/")).getPath("/modules")
                : FileSystems.newFileSystem(jar, (ClassLoader) null).getPath("/");
        try (Stream<Path> files = Files.walk(modular && prefix.startsWith("java.") ? root.resolve("java.base") : root)) {
            return files.filter(file -> file.toString().endsWith(".class"))
                    .map(file -> file.subpath(modular ? 2 : 0, file.getNameCount()).toString())
                    .map(name -> name.substring(0, name.length() - ".class".length()).replace('/', '.'))
                    .filter(name -> name.startsWith(prefix) && !name.endsWith("-info"))
                    .sorted()
                    .collect(Collectors.toList());
        }
    }
}

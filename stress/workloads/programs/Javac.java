import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import javax.tools.ToolProvider;

/** The JDK's own compiler at work: a real program, with deep stacks, much compilation and deoptimisation. */
public final class Javac {
    private static final String METHOD = "  Map<String, List<Integer>> m%1$d(List<String> in) {\n"
            + "    switch (in.get(0)) { case \"a%1$d\": return null; default: break; }\n"
            + "    Runnable r = new Runnable() { public void run() { System.out.println(in + \"%1$d\"); } };\n"
            + "    return in.stream().filter(s -> s.length() > %1$d).sorted(Comparator.comparing(String::length))\n"
            + "        .collect(Collectors.groupingBy(s -> s.trim(),\n"
            + "            Collectors.mapping(s -> s.length(), Collectors.toList())));\n"
            + "  }\n";

    /** Compiles in the current directory, on a new thread, until that has used so much CPU time. */
    public static void run(int millis) throws IOException, InterruptedException {
        Path file = writeSource();
        Threads.start("compiling", () -> {
            while (Cpu.nanos() < millis * 1_000_000L) compile(file);
        }).join();
    }

    public static void load() throws IOException {
        Path file = writeSource();
        Load.add(() -> compile(file));
    }

    private static Path writeSource() throws IOException {
        StringBuilder source = new StringBuilder("import java.util.*;\nimport java.util.stream.*;\nclass Input {\n");
        for (int i = 0; i < 20; i++) source.append(String.format(METHOD, i));
        Path file = Files.createDirectories(Paths.get("javac")).resolve("Input.java");
        return Files.write(file, source.append("}\n").toString().getBytes(StandardCharsets.UTF_8));
    }

    private static void compile(Path file) throws IOException {
        if (ToolProvider.getSystemJavaCompiler().run(null, null, null, "-proc:none", file.toString()) != 0) {
            throw new IOException("javac failed");
        }
    }
}

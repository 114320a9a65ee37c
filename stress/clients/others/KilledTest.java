import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.util.Map;
import java.util.logging.Level;
import java.util.logging.Logger;

/** Other people's readers take a recording that was never closed, as it is. */
public final class KilledTest {
    public static void main(String[] arguments) throws Exception {
        everyState();
        killedJvm("");
        killedJvm(",jfrcontext");
    }

    private static void everyState() throws Exception {
        // While a chunk changes its size, it has an event of no declared type, which JMC skips with a warning.
        Logger.getLogger("").setLevel(Level.SEVERE);
        String file = null;
        for (String line : Check.run(Check.built("stress/clients/stream_states")).split("\n")) {
            String[] words = line.split(" ");
            file = words[0];
            long count = Readers.jmc(file).get("cpu");
            Check.that(count >= Long.parseLong(words[1]) && count <= Long.parseLong(words[2]),
                    count + " samples to be within " + line);
            Check.equal(count, Readers.grafana(file).get("cpu"), "jfr-parser's count in " + file);
            Check.equal(count, Readers.jfrconvEvents(file), "jfrconv's count in " + file);
        }
        // It has several chunks, and Pyroscope takes a key of a later one for the stack of an earlier one.
        Check.equal(Readers.belayStacks(file), Readers.grafanaStacks(file), "jfr-parser's stacks");
    }

    // Sleeping threads make batches of wall samples, between those of the other events.
    private static void killedJvm(String option) throws Exception {
        String file = "killed" + option.length() + ".jfr";
        String agent = "-agentpath:" + Check.built("lib/libbelay.so")
                + "=start,event=cpu,wall=5ms,alloc=512k,lock=10ms,file=" + file + option;
        Process jvm = new ProcessBuilder(Check.java(agent, "Work"))
                              .redirectError(ProcessBuilder.Redirect.INHERIT)
                              .start();
        try (PrintStream requests = new PrintStream(jvm.getOutputStream(), true, "UTF-8")) {
            BufferedReader answers = new BufferedReader(new InputStreamReader(jvm.getInputStream(), "UTF-8"));
            answers.readLine();
            for (int round = 0; round < 10; round++) {
                requests.println("work");
                Check.equal("work", answers.readLine(), "the JVM's answer");
            }
            jvm.destroyForcibly();
            Check.equal(128 + 9, jvm.waitFor(), "the JVM's status");
        }
        Map<String, Long> counts = Readers.agreed(file, !option.isEmpty());
        Check.that(!counts.containsValue(0L), "samples of each event in " + counts);
    }
}

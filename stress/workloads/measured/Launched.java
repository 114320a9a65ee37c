import java.io.File;
import java.io.IOException;

/** A program for a script to start. It burns so many milliseconds, and then ends as it is told. */
public final class Launched {
    public static void main(String[] args) throws IOException, InterruptedException {
        Cpu.burn(Integer.parseInt(args[0]));
        System.out.println("pid " + Stage.pid() + " has " + System.getProperty("own"));
        if (args.length == 1) return;
        // It says that it is there, and stays until that file is gone.
        File sign = new File(args[1]);
        if (!sign.createNewFile()) throw new IOException(sign + " exists");
        for (int waited = 0; sign.exists() && waited < 120_000; waited += 20) Thread.sleep(20);
    }
}

import java.math.BigInteger;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import javax.crypto.Cipher;
import javax.crypto.spec.IvParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/** The JVM's assembly routines keep no standard frame. Stacks are whole there too, and at safepoints. */
public final class Intrinsics {
  private static final byte[] DATA = new byte[1024];
  private static final BigInteger LARGE = BigInteger.TEN.pow(300);
  private static int sum;

  private Intrinsics() {}

  /** The argument is how many samples to take. */
  public static void main(String[] arguments) throws Exception {
    Thread stopper = new Thread(() -> {
      while (true) {
        Thread.getAllStackTraces();
        LockSupport.parkNanos(2_000_000);
      }
    });
    stopper.setDaemon(true);
    stopper.start();
    Cipher cipher = Cipher.getInstance("AES/CBC/NoPadding");
    cipher.init(Cipher.ENCRYPT_MODE, new SecretKeySpec(new byte[16], "AES"), new IvParameterSpec(new byte[16]));
    MessageDigest[] digests = {MessageDigest.getInstance("SHA-256"), MessageDigest.getInstance("SHA-512")};
    long end = Long.parseLong(arguments[0]);
    Probe.startTimer(199);
    while (Probe.sampleCount() < end) {
      roundInterpreted(cipher, digests);
    }
    Probe.stopTimer();

    List<Probe.Stack> stacks = Probe.take();
    for (Probe.Stack stack : stacks) {
      boolean rooted = stack.frames.get(0).name.equals("Intrinsics.main");
      boolean skips = stack.has("Intrinsics.workApart") && !stack.has("Intrinsics.roundInterpreted");
      Probe.check(stack.isBroken() || (rooted && !skips), "impossible: " + stack);
    }
    Probe.checkWhole("intrinsics", stacks, 95);
  }

  private static void roundInterpreted(Cipher cipher, MessageDigest[] digests) throws Exception {
    workApart(cipher, digests);
  }

  private static void workApart(Cipher cipher, MessageDigest[] digests) throws Exception {
    for (MessageDigest digest : digests) {
      sum += digest.digest(DATA)[0];
    }
    String text = new String(Base64.getEncoder().encode(cipher.update(DATA)), StandardCharsets.ISO_8859_1);
    String copy = new String(text.toCharArray());
    sum += text.compareTo(copy) + text.indexOf("none") + copy.hashCode();
    sum += LARGE.multiply(LARGE.add(BigInteger.ONE)).bitLength();
    sum += Arrays.copyOf(DATA, 8192).length + (int) Math.pow(sum, 0.3);
  }
}

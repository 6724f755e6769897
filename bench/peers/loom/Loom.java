import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import jdk.internal.vm.Continuation;
import jdk.internal.vm.ContinuationScope;

/** The benchmarks' Loom side. Each job mirrors the Go function of its name, on a virtual thread. */
public class Loom {
    static final int MILLION = 1_000_000;
    static final ContinuationScope SCOPE = new ContinuationScope("bench");
    static final long[] FILLER = new long[9];
    static volatile int turn;
    static long count;

    interface Work {
        void run() throws Exception;
    }

    public static void main(String[] args) throws Exception {
        if (System.getenv("GOMAXPROCS") instanceof String carriers) {
            System.setProperty("jdk.virtualThreadScheduler.parallelism", carriers);
        }
        int n = args.length > 1 ? Integer.parseInt(args[1]) : 0;
        switch (args[0]) {
            case "switch" -> roundTrips(n);
            case "create" -> create();
            case "spawn" -> start(() -> perOp(n, () -> forkJoin(n, () -> {}))).join();
            case "yield" -> start(() -> yields(n)).join();
            case "park-ring" -> start(() -> parkRing(n)).join();
            case "channel-ring" -> start(() -> channelRing(n)).join();
            case "skynet" -> start(() -> report(steady(() -> equal(skynet(0, MILLION), MILLION * (MILLION - 1L) / 2)) / 1e6, "ms")).join();
            case "mutex" -> start(() -> contend(n)).join();
            case "deep" -> start(() -> deep(n)).join();
            case "sleep" -> start(Loom::sleepers).join();
            case "parked" -> parked(n, Integer.parseInt(args[2]));
            default -> throw new IllegalArgumentException("no job " + args[0]);
        }
    }

    static Thread start(Work work) {
        return Thread.startVirtualThread(() -> orExit(work));
    }

    static void orExit(Work work) {
        try {
            work.run();
        } catch (Throwable failure) {
            failure.printStackTrace();
            Runtime.getRuntime().halt(1);
        }
    }

    static void equal(long got, long want) {
        if (got != want) throw new AssertionError(got + " is not " + want);
    }

    static void report(double value, String unit) {
        System.out.println(value + " " + unit);
    }

    static double once(Work work) throws Exception {
        long began = System.nanoTime();
        work.run();
        return System.nanoTime() - began;
    }

    static void perOp(int ops, Work round) throws Exception {
        report(steady(round) / ops, "ns/op");
    }

    /** As measure.Steady, after a second for the JIT. */
    static double steady(Work round) throws Exception {
        for (long end = System.nanoTime() + 1_000_000_000; System.nanoTime() < end; ) round.run();
        var times = new ArrayList<Double>();
        for (long end = System.nanoTime() + 500_000_000; times.size() < 3 || System.nanoTime() < end; ) times.add(once(round));
        Collections.sort(times);
        return times.get(times.size() / 2);
    }

    static void forkJoin(int n, Work body) throws Exception {
        var ended = new CountDownLatch(n);
        Runnable task = () -> {
            orExit(body);
            ended.countDown();
        };
        for (int i = 0; i < n; i++) Thread.startVirtualThread(task);
        ended.await();
    }

    /** Nine values live across the call make a compiled frame 96 bytes, as in Go. */
    static long descend(int depth, Runnable bottom) {
        if (depth <= 1) {
            bottom.run();
            return 0;
        }
        long[] f = FILLER;
        long v0 = f[0], v1 = f[1], v2 = f[2], v3 = f[3], v4 = f[4], v5 = f[5], v6 = f[6], v7 = f[7], v8 = f[8];
        long r = descend(depth - 1, bottom);
        r = (r + v0 ^ v1) + v2 ^ v3;
        return ((r + v4 ^ v5) + v6 ^ v7) + v8;
    }

    static void compileDescend() throws Exception {
        for (int i = 0; i < 100_000; i++) descend(20, () -> {});
        Thread.sleep(200);
    }

    static void roundTrips(int depth) throws Exception {
        var c = new Continuation(SCOPE, () -> descend(depth, () -> {
            while (true) Continuation.yield(SCOPE);
        }));
        perOp(MILLION, () -> {
            for (int i = 0; i < MILLION; i++) c.run();
        });
    }

    static void create() throws Exception {
        perOp(MILLION, () -> {
            for (int i = 0; i < MILLION; i++) {
                var c = new Continuation(SCOPE, () -> Continuation.yield(SCOPE));
                c.run();
                c.run();
            }
        });
    }

    static void yields(int n) throws Exception {
        int each = Math.max(2 * MILLION / n, 5);
        perOp(n * each, () -> {
            var gate = new CountDownLatch(n);
            forkJoin(n, () -> {
                gate.countDown();
                gate.await();
                for (int i = 0; i < each; i++) Thread.yield();
            });
        });
    }

    static void await(int i) {
        while (turn != i) LockSupport.park();
    }

    static void pass(Thread[] threads, int to) {
        turn = to;
        LockSupport.unpark(threads[to]);
    }

    static void parkRing(int n) throws Exception {
        var threads = new Thread[n];
        threads[0] = Thread.currentThread();
        for (int i = 1; i < n; i++) {
            int me = i, next = (i + 1) % n;
            threads[i] = start(() -> {
                while (true) {
                    await(me);
                    pass(threads, next);
                }
            });
        }
        int laps = Math.max(300_000 / n, 1);
        perOp(laps * n, () -> {
            for (int i = 0; i < laps; i++) {
                pass(threads, 1);
                await(0);
            }
        });
    }

    static void channelRing(int n) throws Exception {
        var links = new ArrayList<SynchronousQueue<Boolean>>();
        links.add(new SynchronousQueue<>());
        for (int i = 1; i < n; i++) {
            SynchronousQueue<Boolean> in = links.getLast(), out = new SynchronousQueue<>();
            links.add(out);
            start(() -> {
                while (true) out.put(in.take());
            });
        }
        int laps = Math.max(300_000 / n, 1);
        perOp(laps * n, () -> {
            for (int i = 0; i < laps; i++) {
                links.getFirst().put(true);
                links.getLast().take();
            }
        });
    }

    static long skynet(long first, long size) throws Exception {
        if (size == 1) return first;
        var children = new ArrayList<FutureTask<Long>>(10);
        for (long from = first; from < first + size; from += size / 10) {
            long childFirst = from;
            children.add(new FutureTask<>(() -> skynet(childFirst, size / 10)));
            Thread.startVirtualThread(children.getLast());
        }
        long sum = 0;
        for (var child : children) sum += child.get();
        return sum;
    }

    static void contend(int n) throws Exception {
        var lock = new ReentrantLock();
        int each = 5 * MILLION / n;
        perOp(n * each, () -> {
            count = 0;
            forkJoin(n, () -> {
                for (int i = 0; i < each; i++) {
                    lock.lock();
                    count++;
                    lock.unlock();
                }
            });
            equal(count, n * each);
        });
    }

    static void deep(int kib) throws Exception {
        int threads = 50_000 / kib;
        perOp(threads, () -> {
            for (int i = 0; i < threads; i++) start(() -> descend(kib * 1024 / 96, () -> {})).join();
        });
    }

    static long cpu() {
        return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos();
    }

    static void sleepers() throws Exception {
        long before = cpu();
        double wall = once(() -> forkJoin(MILLION, () -> Thread.sleep(1000)));
        report((cpu() - before) / 1e6, "ms-cpu");
        report(wall / 1e6, "ms");
    }

    static double resident() throws Exception {
        return 1024.0 * Files.readAllLines(Path.of("/proc/self/status")).stream()
            .filter(line -> line.startsWith("VmRSS:") || line.startsWith("VmPTE:"))
            .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
            .sum();
    }

    static void parked(int n, int depth) throws Exception {
        compileDescend();
        System.gc();
        double before = resident();
        var arrived = new CountDownLatch(n);
        Runnable task = () -> descend(depth, () -> {
            arrived.countDown();
            while (true) LockSupport.park();
        });
        double took = once(() -> {
            for (int i = 0; i < n; i++) Thread.startVirtualThread(task);
            arrived.await();
        });
        System.gc();
        double collection = once(System::gc);
        Thread.sleep(1000); // the heap shrinks in the background
        report((resident() - before) / n, "B/thread");
        report(took / n, "ns/op");
        report(collection / 1e6, "ms/gc");
    }
}

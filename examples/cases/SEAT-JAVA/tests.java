import java.util.List;

public class Main {
    public static void main(String[] arguments) {
        assert Solution.release(List.of(0, 1, 2), 1).equals(List.of(0, 2));
        assert Solution.release(List.of(2, 7, 0), 0).equals(List.of(2, 7));
        assert Solution.release(List.of(4, 5, 6), 2).equals(List.of(4, 5, 6));
    }
}

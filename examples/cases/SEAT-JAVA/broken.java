import java.util.ArrayList;
import java.util.List;

class Solution {
    static List<Integer> release(List<Integer> taken, int seat) {
        List<Integer> rest = new ArrayList<>(taken);
        rest.remove(seat);
        return rest;
    }
}

"""The emulated device, from inside a process that has it. Each test is what a real GPU would do.

end_to_end/emulated_device_test.py runs this as a script, with each build of PyTorch.
"""

import unittest

import torch
from ctc_conform_worker.contract import UnsupportedError
from torch.testing import assert_close


def on_both(function, *tensors):
    """Asserts that the result, and the first tensor's gradient, are as on the CPU."""
    results = []
    for device in ("cpu", "cuda"):
        first, *others = (tensor.detach().to(device, copy=True) for tensor in tensors)
        result = function(first.requires_grad_(), *others)
        (gradient,) = torch.autograd.grad(result.square().sum(), first)
        assert result.device.type == gradient.device.type == device
        results.append((result.cpu(), gradient.cpu()))
    assert_close(*results)


class Operators(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(0)
        self.x = torch.randn(4, 3, 5)

    def test_values_and_gradients_are_the_cpus(self):
        index = torch.tensor([2, 0, 2])
        on_both(lambda x: x.log_softmax(-1).transpose(0, 1)[:, ::2].logsumexp(0), self.x)
        on_both(lambda x, i: x[i].gather(1, i.view(3, 1, 1).expand(3, 1, 5)), self.x, index)
        on_both(lambda x: torch.cat([x, x.flip(0)]).cumsum(0).sort(1)[0].max(2)[0], self.x)
        on_both(lambda x: torch.where(x > 0, x, 0.5).mul_(2).roll(1, 0).unfold(0, 2, 1), self.x)
        on_both(lambda x: torch.nn.functional.pad(x @ x.mT, (1, 1))[x[..., 0] > 0], self.x)
        on_both(lambda x: torch.nn.functional.conv1d(x, x[:2, :, :2]), self.x)

    def test_an_output_argument_is_enlarged_on_the_device(self):
        for out in (torch.empty(0, device="cuda"), torch.empty(2, device="cuda").resize_(0)):
            self.assertIs(torch.exp(self.x.cuda(), out=out), out)
            self.assertTrue(out.is_cuda)
            assert_close(out.cpu(), self.x.exp())

    def test_an_output_may_not_overlap_an_input(self):
        row = torch.arange(4.0, device="cuda")
        self.assertRaisesRegex(RuntimeError, "single memory location", row[1:].add_, row[:-1])
        self.assertEqual(row.add_(row).tolist(), [0, 2, 4, 6])

    def test_resizing_keeps_the_values(self):
        tensor = torch.arange(3, device="cuda").resize_(5)
        self.assertEqual(tensor[:3].tolist(), [0, 1, 2])

    def test_autocast_widens_a_softmax(self):
        for dtype in (torch.float16, torch.bfloat16):
            x = self.x.to("cuda", dtype).requires_grad_()
            with torch.autocast("cuda", dtype):
                log_probs = x.log_softmax(-1)
            assert_close(log_probs.cpu(), self.x.to(dtype).float().log_softmax(-1))
            self.assertEqual(torch.autograd.grad(log_probs[..., 0].sum(), x)[0].dtype, dtype)


class Placement(unittest.TestCase):
    def setUp(self):
        self.host, self.device = torch.ones(3), torch.ones(3, device="cuda")
        self.index = torch.tensor([0])

    def test_tensors_on_mixed_devices_are_refused(self):
        host, device, index = self.host, self.device, self.index
        for number, call in enumerate(
            [
                lambda: device + host,
                lambda: host + device,
                lambda: device * host[:1],
                lambda: torch.cat([device, host]),
                lambda: torch.stack([device[0], host[0]]),
                lambda: device.dot(host),
                lambda: device.gather(0, index),
                lambda: device.index_select(0, index),
                lambda: device.masked_fill(host > 0, 0),
                lambda: host[index.cuda()],
                lambda: host[0].add_(device[0]),
                lambda: torch.exp(device, out=host),
            ]
        ):
            with self.subTest(number), self.assertRaisesRegex(RuntimeError, "same device"):
                call()

    def test_a_scalar_and_an_index_may_stay_on_the_host(self):
        self.assertTrue((self.device * self.host[0]).is_cuda)
        self.assertTrue((self.host[0] / self.device).is_cuda)
        self.assertTrue(self.device[self.index].is_cuda)
        self.device[self.index] = 5
        self.assertEqual(self.device.tolist(), [5, 1, 1])

    def test_numpy_cannot_have_the_devices_memory(self):
        self.assertRaises(TypeError, self.device.numpy)

    def test_there_is_no_second_device(self):
        with self.assertRaisesRegex(RuntimeError, "invalid device ordinal"):
            self.host.to("cuda:1")

    def test_an_operator_with_no_cuda_kernel_does_not_run(self):
        library = torch.library.Library("only_for_cpu", "DEF")
        library.define("twice(Tensor x) -> Tensor")
        library.impl("twice", lambda x: 2 * x, "CPU")
        self.assertRaises(NotImplementedError, torch.ops.only_for_cpu.twice, self.device)


class CudaModule(unittest.TestCase):
    def test_it_describes_one_device(self):
        self.assertTrue(torch.cuda.is_available())
        self.assertEqual(torch.cuda.device_count(), 1)
        self.assertIn("emulated", torch.cuda.get_device_name())
        self.assertGreaterEqual(torch.cuda.get_device_capability(), (8, 0))
        self.assertTrue(torch.version.cuda and torch.cuda.mem_get_info()[0])
        self.assertIsInstance(torch.ones(1, device="cuda"), torch.cuda.FloatTensor)

    def test_streams_events_and_pinned_memory(self):
        side = torch.cuda.Stream()
        pinned = torch.ones(3).pin_memory()
        self.assertTrue(pinned.is_pinned())
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.device(0), torch.cuda.stream(side):
            self.assertEqual(torch.cuda.current_stream(), side)
            doubled = (pinned.cuda(non_blocking=True) * 2).to("cpu", non_blocking=True)
            done = side.record_event()
        self.assertEqual(torch.cuda.current_stream(), torch.cuda.default_stream())
        done.synchronize()
        self.assertEqual(doubled.tolist(), [2, 2, 2])

    def test_what_it_lacks_is_declined(self):
        self.assertRaises(UnsupportedError, torch.cuda.CUDAGraph)
        with self.assertRaisesRegex(NotImplementedError, "the emulated device lacks"):
            torch.cudnn_affine_grid_generator(torch.ones(1, 2, 3, device="cuda"), 1, 1, 2, 2)


if __name__ == "__main__":
    unittest.main()

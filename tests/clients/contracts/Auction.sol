// SPDX-License-Identifier: MIT
pragma solidity ^0.8.0;

contract Auction {
    struct Bid { address bidder; uint amount; }
    Bid best;
    uint previous;

    function bid(uint amount) public {
        require(amount > best.amount);
        previous = best.amount;
        best = Bid(msg.sender, amount);
    }

    function check() public view {
        assert(previous <= best.amount); // holds
        assert(previous == 0); // fails
    }
}
